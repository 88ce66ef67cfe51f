"""Reads sealgate's output with libraries that others wrote, and prints what they found as JSON."""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path


def junit(report):
    from junitparser import JUnitXml

    [suite] = JUnitXml.fromfile(report)
    cases = [
        {"name": case.name, "results": [[type(r).__name__, r.message, r.text] for r in case.result]} for case in suite
    ]
    return {"tests": suite.tests, "failures": suite.failures, "errors": suite.errors, "cases": cases}


def markdown(report):
    import cmarkgfm
    from cmarkgfm.cmark import Options

    found = {"tags": [], "text": ""}

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            found["tags"].append(tag)

        def handle_data(self, data):
            found["text"] += data

    html = cmarkgfm.github_flavored_markdown_to_html(Path(report).read_text(), options=Options.CMARK_OPT_UNSAFE)
    Reader().feed(html)
    return found


def dsse(receipt, public_key):
    from cryptography.hazmat.primitives.serialization import load_pem_public_key
    from google.protobuf.json_format import Parse
    from in_toto_attestation.v1 import statement, statement_pb2
    from securesystemslib.dsse import Envelope
    from securesystemslib.signer import SSlibKey

    envelope = Envelope.from_dict(json.loads(Path(receipt).read_text()))
    [keyid] = envelope.signatures
    envelope.verify([SSlibKey.from_crypto(load_pem_public_key(Path(public_key).read_bytes()), keyid)], 1)
    statement.Statement.copy_from_pb(Parse(envelope.payload, statement_pb2.Statement())).validate()
    return json.loads(envelope.payload)


def sign(payload, private_key):
    from cryptography.hazmat.primitives.serialization import load_pem_private_key
    from securesystemslib.dsse import Envelope
    from securesystemslib.signer import CryptoSigner

    envelope = Envelope(Path(payload).read_bytes(), "application/vnd.in-toto+json", {})
    envelope.sign(CryptoSigner(load_pem_private_key(Path(private_key).read_bytes(), None)))
    return envelope.to_dict()


def keygen(private_key):
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.generate()
    Path(private_key).write_bytes(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()))
    public = key.public_key().public_bytes(s.Encoding.PEM, s.PublicFormat.SubjectPublicKeyInfo)
    Path(f"{private_key}.pub").write_bytes(public)


def yaml(document):
    from yaml import safe_load

    return safe_load(Path(document).read_text())


json.dump(globals()[sys.argv[1]](*sys.argv[2:]), sys.stdout)
