"""A model on loopback that speaks OpenAI's chat API, and makes the calls of a script."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(turn, call):
    message = {"role": "assistant", "content": "Done."}
    if call is not None:
        name, arguments = call
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": name, "arguments": text}
        message["tool_calls"] = [{"id": f"call-{turn}", "type": "function", "function": function}]
    reason = "stop" if call is None else "tool_calls"
    return {
        "id": f"turn-{turn}",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


@contextlib.contextmanager
def scripted_model(script):
    """Gives its address. A step is a tool and its arguments, an error's text, or a function for one."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            turn = sum(message["role"] == "assistant" for message in request["messages"])
            step = script[turn] if turn < len(script) else None
            step = step() if callable(step) else step
            refuses = isinstance(step, str)
            reply = {"error": {"message": step}} if refuses else completion(turn, step)
            body = json.dumps(reply).encode()
            self.send_response(400 if refuses else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
