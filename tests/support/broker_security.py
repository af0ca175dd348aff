"""A real broker with a listener for each way of logging in, and with access control."""

import base64
import json
import time

import trustme
from confluent_kafka.admin import AclBinding, AclPermissionType, ResourcePatternType, ResourceType
from cryptography.hazmat.primitives import serialization

from tests.support.broker import Broker

PASSWORD = "s3cret-of-the-tests"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}
_MODULE = "org.apache.kafka.common.security.{} required {};"


def write_certificates(folder):
    """ca.pem signs broker.pem (for 127.0.0.1 alone) and client.pem. other-ca.pem signs nothing."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    broker = authority.issue_cert("127.0.0.1")
    client = authority.issue_cert("client.test", common_name="skewd")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    chain = b"".join(pem.bytes() for pem in broker.cert_chain_pems)
    (folder / "broker.pem").write_bytes(_key(broker, serialization.NoEncryption()) + chain)
    encrypted = serialization.BestAvailableEncryption(PASSWORD.encode())
    (folder / "client.key").write_bytes(_key(client, encrypted))


def _key(certificate, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def token(user, lifetime_s=600):
    """An unsigned JWT, which Kafka's default OAUTHBEARER validator accepts."""
    parts = [
        {"alg": "none"},
        {"sub": user, "iat": time.time() - 5, "exp": time.time() + lifetime_s},
    ]
    return (
        b".".join(
            base64.urlsafe_b64encode(json.dumps(p).encode()).rstrip(b"=") for p in parts
        ).decode()
        + "."
    )


def grant(admin, prefix, *operations, kind=ResourceType.TOPIC):
    """To the user `reader`."""
    pattern, allow = ResourcePatternType.PREFIXED, AclPermissionType.ALLOW
    for operation in operations:
        binding = AclBinding(kind, prefix, pattern, "User:reader", "*", operation, allow)
        admin.create_acls([binding])[binding].result(60)


def secure_broker(folder):
    """`root` and anonymous clients may do anything; `reader` only what it is granted."""
    write_certificates(folder)
    sasl = "listener.name.sasl"
    oauth = _MODULE.format(
        "oauthbearer.OAuthBearerLoginModule", 'unsecuredLoginStringClaim_sub="root"'
    )
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^.*$/root/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        f"{sasl}.plain.sasl.jaas.config": _MODULE.format(
            "plain.PlainLoginModule", f'user_root="{PASSWORD}" user_reader="{PASSWORD}"'
        ),
        f"{sasl}.scram-sha-512.sasl.jaas.config": _MODULE.format("scram.ScramLoginModule", ""),
        f"{sasl}.oauthbearer.sasl.jaas.config": oauth,
        "listener.name.bare.sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.bare.oauthbearer.sasl.jaas.config": oauth,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:root;User:ANONYMOUS",
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=root,password={PASSWORD}]"]
    return Broker(folder, listeners=LISTENERS, properties=properties, format_options=scram)
