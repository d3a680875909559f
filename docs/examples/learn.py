"""Closes the loop with no Kafka client: recall lessons, reply, publish the interaction, and send a thumb."""
import json
import os
import sys
import uuid
from urllib.parse import urlencode
from urllib.request import Request, urlopen

URL = os.environ.get("AFTERTHOUGHT_URL", "http://127.0.0.1:8710")


def call(path, body=None):
    headers = {"Content-Type": "application/json"}
    if "API_TOKEN" in os.environ:
        headers["Authorization"] = f"Bearer {os.environ['API_TOKEN']}"
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(URL + path, data, headers), timeout=10) as response:
        return json.load(response)


def ask_model(system, question):
    """Call your own model here."""
    return f'Thank you for asking "{question}" We will look into it today.'


app, user, session = "shop", "user-1", str(uuid.uuid4())
question = sys.argv[1]

recalled = call("/api/insights?" + urlencode({"q": question, "app": app, "user": user, "session": session}))
reply = ask_model(f"You help the customers of a shop.\n{recalled['prompt']}", question)
print(reply)

# With its own id, the interaction can safely be sent again after a timeout.
event_id = str(uuid.uuid4())
call(
    "/api/interactions",
    {
        "event_id": event_id,
        "app": app,
        "user_id": user,
        "session_id": session,
        "input_text": question,
        "output_text": reply,
        "lessons": recalled["lessons"],
    },
)
call("/api/feedback", {"event_id": event_id, "app": app, "helpfulness": 1})
