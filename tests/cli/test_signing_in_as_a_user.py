from tests.people.team import PASSWORD


def test_login_with_a_password_lasts_until_logout(offline, server):
    server.call("create_user", name="sam", role="editor", password=PASSWORD)
    offline(f"connect {server.url}")
    assert offline.refusal("login sam", stdin="not the password\n")["code"] == "SIGN_IN_FAILED"
    offline("login sam", stdin=f"{PASSWORD}\n")
    assert "as sam, with the role editor" in offline("whoami")
    assert offline.refusal("call list_users")["code"] == "FORBIDDEN"
    offline("upload - numbers", stdin="n\n1\n")
    [change] = offline.json("changes numbers")
    assert (change["applied_by"], change["door"]) == ("sam", "api")
    offline("logout")
    assert offline.refusal("whoami")["code"] == "UNAUTHENTICATED"
