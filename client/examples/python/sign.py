"""Signs messages over TLS, and has the daemon verify them.

Usage: sign.py HOST:PORT CA_FILE TOKEN_FILE KEY MESSAGE...
"""

import json
import sys
import time
import uuid
from pathlib import Path

import grpc
from leafsign.v1 import signer_service_pb2 as messages
from leafsign.v1.signer_service_pb2_grpc import SignerServiceStub

RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
SERVICE_CONFIG = {
    "methodConfig": [
        {
            "name": [{"service": "leafsign.v1.SignerService"}],
            "timeout": "60s",
            "retryPolicy": RETRY_POLICY,
        }
    ]
}


def main(server: str, ca_file: str, token_file: str, key: str, *texts: str) -> None:
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(Path(ca_file).read_bytes()),
        grpc.access_token_call_credentials(Path(token_file).read_text().strip()),
    )
    options = [("grpc.service_config", json.dumps(SERVICE_CONFIG))]
    signer = SignerServiceStub(grpc.secure_channel(server, credentials, options))

    receipt = b""  # Lets the daemon notice a rollback. Best kept between runs.
    for message in map(str.encode, texts):
        request_id = f"{time.time_ns()}-{uuid.uuid4()}"  # With this, a retry costs no second leaf.
        response = signer.Sign(
            messages.SignRequest(key=key, message=message, request_id=request_id, receipt=receipt)
        )
        receipt = response.receipt or receipt
        check = messages.VerifyRequest(key=key, message=message, signature=response.signature)
        print(f"leaf {response.leaf_index}: {'valid' if signer.Verify(check).valid else 'INVALID'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
