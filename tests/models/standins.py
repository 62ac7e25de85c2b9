"""A loopback HTTP server that answers from a script, and the streams of each protocol."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@dataclass
class Answer:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@contextlib.contextmanager
def serving(respond):
    """`respond(seen)` returns an Answer or just its body. The server's `seen` lists what it was sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            raw = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers)
            request.body = json.loads(raw) if raw else None
            seen.append(request)
            answer = respond(request)
            answer = answer if isinstance(answer, Answer) else Answer(answer)
            body = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
            body = body.encode() if isinstance(body, str) else body
            self.send_response(answer.status)
            for name, value in ({"content-length": len(body)} | answer.headers).items():
                self.send_header(name, str(value))
            with contextlib.suppress(OSError):
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_POST = do_HEAD = answer

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", seen=seen)
        finally:
            server.shutdown()


def sse(*events):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)


def openai_stream(text, finish="stop", *, usage=True, field="content"):
    counted = [{"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}] if usage else []
    pieces = [{"choices": [{"delta": {field: piece}}]} for piece in (text[:2], text[2:])]
    return sse(*pieces, {"choices": [{"delta": {}, "finish_reason": finish}]}, *counted) + "data: [DONE]\n\n"


def anthropic_stream(text, reason="end_turn", **usage):
    return sse(
        {"type": "message_start", "message": {"usage": {"input_tokens": 1000, "output_tokens": 1} | usage}},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Let me see."}},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": t}} for t in (text[:2], text[2:])),
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    )


def ollama_stream(text, **last):
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 2} | last
    return f"{json.dumps({'message': {'content': text}, 'done': False})}\n{json.dumps(done)}\n"
