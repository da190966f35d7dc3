"""Users, signed in as a client would sign them in."""

from tests.harness import HttpClient

PASSWORD = "correct horse battery"


def attempt(server, name, password=PASSWORD):
    return server.http.post("/login", json={"name": name, "password": password})


def sign_in(server, name, password=PASSWORD):
    response = attempt(server, name, password)
    return HttpClient(server.url, HttpClient.result(response)["token"])


def join(server, name, role):
    server.call("create_user", name=name, role=role, password=PASSWORD)
    return sign_in(server, name)


def mcp(client, method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    return client.http.post("/mcp", json=request, headers=accept).json()["result"]


def page(client, path):
    return client.http.get(path, headers={"Accept": "text/html"}, follow_redirects=True)
