"""Objects at s3://, gs://, az:// and https:// URLs, through obstore."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard
from urllib.parse import unquote

from monitor.errors import InputError

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_URL = re.compile(r"(?P<scheme>[a-zA-Z][\w+]+)://(?P<host>[^/?#]*)/?(?P<key>.*)", re.DOTALL)
_BUCKETS, _WEB = ("s3", "gs", "az"), ("https", "http")
_PATIENCE: dict[str, Any] = {
    # The limit is on silence, since a large file may take any time.
    "client_options": {
        "allow_http": True,
        "connect_timeout": "5s",
        "read_timeout": "15s",
        "timeout": "24h",
    },
    "retry_config": {"max_retries": 3, "retry_timeout": timedelta(seconds=15)},
}
_downloads: dict[object, Path] = {}


def is_url(place: object) -> TypeGuard[str]:
    return isinstance(place, str) and bool(_URL.fullmatch(place))


def shown(place: object) -> str:
    """A path as it is, and a URL without its login or its signature."""
    return re.sub(r"(?i)\b(https?://)(?:[^/\s]*@)?([^?#\s]*)\S*", r"\1\2", str(place))


class Remote:
    """An object, or the objects under a prefix. Making one does no I/O."""

    def __init__(self, url: str) -> None:
        found = _URL.fullmatch(url)
        if not found or not found["host"] or found["scheme"] not in _BUCKETS + _WEB:
            raise InputError(
                f"{shown(url)} is no URL that skewd reads: "
                "write one like s3://bucket/name, with s3, gs, az or https"
            )
        self.url, self._scheme, self._host = url, found["scheme"], found["host"]
        self._key = "" if self._scheme in _WEB else found["key"]

    def __str__(self) -> str:
        return shown(self.url)

    def read(self, most_bytes: int, unless: str | None = None) -> tuple[bytes | None, str | None]:
        """The content and its ETag. There is no content if the ETag is still `unless`."""
        with self._explained("read"):
            from obstore.exceptions import NotModifiedError

            try:
                got = self._store.get(
                    self._key, options={"if_none_match": unless} if unless else {}
                )
            except NotModifiedError:
                return None, unless
            if (meta := got.meta)["size"] > most_bytes:
                raise InputError(f"{self} is over {most_bytes >> 20} MB: is it the right file?")
            return bytes(got.bytes()), meta["e_tag"]

    def check_writable(self) -> None:
        if not self._key or self._key.endswith("/"):
            raise InputError(
                f"cannot write {self}: name a file, or an object like s3://bucket/model.skewd"
            )

    def write(self, content: bytes) -> None:
        """In one request, so that a reader sees the old object or the new one."""
        self.check_writable()
        with self._explained("write"):
            self._store.put(self._key, content, use_multipart=False)

    def download(self, is_table: Callable[[Path], bool]) -> Path:
        """A copy of the object, prefix or glob, which lasts until this process ends.

        Under a prefix, whatever is no table gets an empty file, so that the layout still shows.
        """
        name = self._key.strip("/") or unquote(str(self).rpartition("/")[2]).replace("/", "_")
        with self._explained("read"):
            objects = self._listing()
            version = self.url, *objects.items()
            if version not in _downloads or not all(objects.values()):
                folder = Path(tempfile.mkdtemp(prefix="skewd-"))
                atexit.register(shutil.rmtree, folder, ignore_errors=True)
                for key in objects:
                    path = folder / (key or name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        if fnmatchcase(key, self._key) or key == self._key or is_table(path):
                            file.writelines(self._store.get(key))
                _downloads[version] = folder
        return _downloads[version] / (name if self._key or self._scheme in _WEB else "")

    def _listing(self) -> dict[str, str | None]:
        """The ETag of each object that the URL stands for."""
        if self._scheme in _WEB:
            return {"": self._store.get("").meta["e_tag"]}  # a signed URL allows no HEAD
        prefix = re.sub(r"[^/]*[*?\[].*", "", self._key, flags=re.DOTALL)
        if prefix == self._key and prefix and not prefix.endswith("/"):
            try:
                return {self._key: self._store.head(self._key)["e_tag"]}
            except FileNotFoundError:
                pass
        pattern = self._key.replace("**/", "*").rstrip("/") + "*"
        listed = (each for page in self._store.list(prefix or None) for each in page)
        found = {
            o["path"]: o["e_tag"] for o in listed if o["size"] and fnmatchcase(o["path"], pattern)
        }
        if not found:
            raise FileNotFoundError
        return found

    @cached_property
    def _store(self) -> "ObjectStore":
        from obstore import store

        if self._scheme in _WEB:
            return store.HTTPStore.from_url(self.url, **_PATIENCE)
        login = _aws_login() if self._scheme == "s3" else {}
        return store.from_url(f"{self._scheme}://{self._host}", **_PATIENCE, **login)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
            from obstore import exceptions
        except ImportError:
            raise InputError(f"to {verb} {self}, install skewd[cloud]") from None
        try:
            yield
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"cannot {verb} {self}: it was not found. Check the URL") from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
            raise InputError(
                f"cannot {verb} {self}: access was denied. Check the credentials and their rights"
            ) from None
        except (exceptions.BaseError, BotoCoreError, ClientError, OSError, ValueError) as error:
            raise InputError(f"cannot {verb} {self}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """obstore says why a connection failed only in a dump of its inner errors."""
    inner = re.search(r'message: "(.*)"|(InvalidCertificate|TimedOut|dns error)', str(error))
    return shown(inner[1] or inner[2] if inner else str(error).partition("\n")[0])[:300]


def _aws_login() -> dict[str, Any]:
    """obstore by itself reads no AWS profile, so AWS's own library finds the login."""
    import boto3
    from obstore.auth.boto3 import Boto3CredentialProvider

    session = boto3.Session()
    if not session.get_credentials():
        raise ValueError("there are no AWS credentials. Set AWS_PROFILE, or an access key")
    provider = Boto3CredentialProvider(session, ttl=timedelta(minutes=10))
    return {"credential_provider": provider, "endpoint": session.client("s3").meta.endpoint_url}
