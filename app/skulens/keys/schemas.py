from datetime import datetime

from pydantic import BaseModel, Field

from skulens.text import Name
from skulens.web.guard import Role
from skulens.web.schemas import Body


class KeyCreate(Body):
    name: Name = Field(description="Who or what uses it.")
    role: Role


class Key(BaseModel):
    id: str
    name: str
    role: Role
    startup: bool = Field(description="Whether it is the admin key that each start sets, which cannot be revoked.")
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="The secret. It is shown this once, and only its hash is stored.")
