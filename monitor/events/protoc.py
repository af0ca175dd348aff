"""A Protobuf schema's text to descriptors. Text is the one form that every registry serves."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.type import date_pb2

_TIMEOUT_S = 20
# Registries know these by name, so a schema imports them with no reference.
_CONFLUENT = {
    "confluent/type/decimal.proto": """
        syntax = "proto3";
        package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
    """,
    "confluent/meta.proto": """
        syntax = "proto3";
        package confluent;
        import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
    """,
}


def compile_schema(texts: Sequence[tuple[str, str]]) -> list[FileDescriptorProto]:
    """The last text is the schema, and those before are what it imports, by name.

    The result has the schema last, too. The compiler runs as a process, which a bad text may end.
    """
    *imported, (_, own) = texts
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, text in (_CONFLUENT | dict(imported) | {"skewd-schema.proto": own}).items():
            if not name.startswith("google/protobuf/"):  # the compiler has its own
                _write(folder / "source", name, text)
        google = Path(date_pb2.__file__).parents[1]
        compiler = sys.executable, "-m", "grpc_tools.protoc", "--include_imports", "-oresult"
        command = *compiler, "-Isource", f"-Igoogle={google}", "skewd-schema.proto"
        try:
            subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_TIMEOUT_S)
        except subprocess.SubprocessError as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
            first = re.search(r"^\S+\.proto:.*", said, re.MULTILINE)
            raise ValueError(first[0] if first else "it did not compile") from None
        return list(FileDescriptorSet.FromString((folder / "result").read_bytes()).file)


def _write(folder: Path, name: str, text: str) -> None:
    if not re.fullmatch(r"[\w.+@ -]{1,200}(/[\w.+@ -]{1,200})*", name) or ".." in name.split("/"):
        raise ValueError(f"{name!r} is not the name of a file to import")
    path = folder / PurePosixPath(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A registry may spell a map out as a list of entries, with an option that the compiler forbids.
    text = re.sub(r"option\s+map_entry\s*=\s*true\s*;", "", text)
    path.write_text(text, "utf-8", "replace")
