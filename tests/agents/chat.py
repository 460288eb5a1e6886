"""One chat in Open WebUI, as its page holds it. It runs on Open WebUI's Python, and prints the forms that it saw.

Usage: chat.py URL TOKEN CHOICE
"""

import json
import sys
import threading
import uuid

import requests
import socketio

url, token, choice = sys.argv[1:]
forms, ended = [], threading.Event()
socket = socketio.Client()


@socket.on("events")
def take(event):
    kind, data = event["data"]["type"], event["data"].get("data") or {}
    if kind == "request:elicitation":
        forms.append(data["message"])
        return {"action": "accept", "content": {"answer": choice}}
    if kind == "chat:message:error" or (kind == "chat:completion" and data.get("done")):
        ended.set()
    return None


socket.connect(url, socketio_path="/ws/socket.io", auth={"token": token}, transports=["websocket"])
chat = {
    "model": "scripted",
    "stream": True,
    "messages": [{"role": "user", "content": "Follow your script."}],
    "tool_ids": ["server:mcp:mcpo-tools"],
    "session_id": socket.get_sid(),
    "chat_id": f"local:{socket.get_sid()}",
    "id": str(uuid.uuid4()),
}
requests.post(f"{url}/api/chat/completions", json=chat, headers={"Authorization": f"Bearer {token}"}).raise_for_status()
has_ended = ended.wait(60)
socket.disconnect()
assert has_ended
print(json.dumps(forms))
