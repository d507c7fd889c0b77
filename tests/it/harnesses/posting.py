"""Posts each task's input to the endpoint that the variables name, as an SDK would."""

import json
import os
import urllib.error
import urllib.request


def post(path, body, headers=None, method="POST"):
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], **(headers or {})}
    url = os.environ["ANTHROPIC_BASE_URL"] + path
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method=method)
    try:
        response = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        response = error
    text = response.read().decode()
    return {"status": response.status, "body": json.loads(text) if text[0] == "{" else text}


class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, input):
        if isinstance(input, dict) and "steps" in input:
            return [self.solve(step) for step in input["steps"]]
        if "python" in input:
            try:
                return eval(input["python"], {"ctx": self.ctx, "input": input})
            except RuntimeError as error:
                return {"raised": str(error)}
        return post(**input)
