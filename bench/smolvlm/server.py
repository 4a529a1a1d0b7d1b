"""Serves SmolVLM behind the chat completions interface, for trying monitors on a real model.

The model is too small to follow a briefing: made to fill in the verdict's JSON,
it repeats the condition and agrees with it. So this server asks it for a yes or
a no, and after a yes for a caption, and writes the JSON itself.

    pip install torch torchvision transformers pillow num2words
    python bench/smolvlm/server.py PORT
"""

import base64
import io
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import torch
import transformers
from PIL import Image

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"

torch.set_num_threads(1)
processor = transformers.AutoProcessor.from_pretrained(NAME, do_image_splitting=False)
model = transformers.AutoModelForImageTextToText.from_pretrained(
    NAME, dtype=torch.bfloat16
)


def ask(image: Any, question: str, tokens: int) -> str:
    turns = [
        {
            "role": "user",
            "content": [{"type": "image"}, {"type": "text", "text": question}],
        }
    ]
    prompt = processor.apply_chat_template(turns, add_generation_prompt=True)
    inputs = processor(text=prompt, images=[image], return_tensors="pt").to(
        torch.bfloat16
    )
    output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
    return str(
        processor.decode(
            output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
    ).strip()


def judge(messages: list[dict[str, Any]]) -> dict[str, Any]:
    picture, text = messages[-1]["content"]
    image = Image.open(
        io.BytesIO(base64.b64decode(picture["image_url"]["url"].partition(",")[2]))
    )
    condition = text["text"].removeprefix("Condition: ")
    answer = ask(image, f"Is it true that {condition}? Answer yes or no.", 1).lower()
    hit = {"yes": True, "no": False}.get(answer)  # anything else is an invalid verdict
    return {
        "hit": hit,
        "observation": ask(image, "Describe the picture in one short sentence.", 20)
        if hit
        else "",
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with torch.inference_mode():
            verdict = json.dumps(judge(request["messages"]))
        print(verdict, flush=True)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": {"content": verdict}}]}).encode()
        )


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
