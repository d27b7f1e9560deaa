"""Prints the Signature Version 4 that botocore works out for a request, which is given as JSON in the one argument."""
import json
import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

given = json.loads(sys.argv[1])
request = AWSRequest(method=given["method"], url=given["url"], headers=given["headers"], data=given["body"].encode())
request.context["timestamp"] = given["headers"]["x-amz-date"]
auth = SigV4Auth(Credentials("unused", given["secret"]), "aps", given["region"])
# botocore would take this header's word for the body. AWS does not.
claimed = given["headers"].get("x-amz-content-sha256")
if claimed not in (None, auth.payload(request)):
    sys.exit("x-amz-content-sha256 is not the hash of the body")
print(auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request))
