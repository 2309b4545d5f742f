import base64
import hmac

from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
async def authenticate(headers: dict):
    user, signed = headers["authorization"].removeprefix("Bearer ").split(".")
    expected = hmac.digest(b"benchmark", user.encode(), "sha256")
    if not hmac.compare_digest(base64.urlsafe_b64decode(signed + "="), expected):
        raise Auth.exceptions.HTTPException(status_code=401)
    return {"identity": user}
