"""Calls each model on the menu in each way that there is."""

from posting import post

TOOLS = [{"type": "function", "function": {"name": "f"}}]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}


class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, text):
        said = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": text}]
        for model in ("default", "large", "newer", "routed"):
            self.ctx.llm([IMAGE, text], max_tokens=12, stop=["\n", "x"], model=model)
            first = self.ctx.chat(said, TOOLS, model=model, reasoning_effort="none")["message"]
            result = {"role": "tool", "tool_call_id": "a", "content": "Done"}
            self.ctx.chat([*said, first, result], TOOLS, temperature=1, model=model)
            for path in ("/v1/chat/completions", "/v1/responses"):
                field = "input" if "responses" in path else "messages"
                assert post(path, {"model": model, field: said, "top_p": 0.5})["status"] == 200
        return self.ctx.embed(text)
