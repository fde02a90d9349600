"""A real connection to the test server, on which a test can watch and spoil the traffic."""

import httpx


class Network(httpx.HTTPTransport):
    """`spoil[resource]` holds functions that stand in for the next requests. Each gets `send` and the request."""

    def __init__(self, up=True):
        super().__init__(verify=False)
        self.up, self.spoil, self.seen = up, {}, []

    def handle_request(self, request):
        if not self.up:
            raise httpx.ConnectError("the network is down")
        resource = request.url.path.rpartition("/")[2]
        spoilers = self.spoil.get(resource)
        response = spoilers.pop(0)(self._send, request) if spoilers else self._send(request)
        self.seen.append((resource, response.status_code))
        return response

    def _send(self, request):
        response = super().handle_request(request)
        response.read()
        return httpx.Response(response.status_code, headers=response.headers, content=response.content)


def lose_reply(send, request):
    send(request)
    raise httpx.ReadError("the reply was lost")


def answer(status, **options):
    return lambda send, request: httpx.Response(status, **options)
