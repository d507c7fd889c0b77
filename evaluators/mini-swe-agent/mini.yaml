# Merged over mini-swe-agent's own mini.yaml.
agent:
  step_limit: 60
