"""Ask a model COUNT times, and flush each reply: python prompts.py BASE_URL COUNT"""

import os
import sys
from pathlib import Path

import openai

base_url, count = sys.argv[1:]
client = openai.OpenAI(base_url=base_url, api_key="none")
Path("out").mkdir()
for topic in range(int(count)):
    messages = [{"role": "user", "content": f"Write a note on topic {topic}."}]
    reply = client.chat.completions.create(model="test-model", messages=messages)
    with Path(f"out/{topic}.md").open("w") as file:
        file.write(reply.choices[0].message.content)
        file.flush()
        os.fsync(file.fileno())
