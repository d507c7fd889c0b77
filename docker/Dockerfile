# A richer sandbox than the default image, for harnesses that do numerical work.
#
#     docker build --tag metaharness-sandbox docker
#
# Then set `sandbox.image = "metaharness-sandbox"`. The user, the command and
# every variable but PATH are chosen when a container starts, so none is set here.
FROM python:3.12-slim

RUN pip install --no-cache-dir --only-binary :all: numpy scipy scikit-learn
