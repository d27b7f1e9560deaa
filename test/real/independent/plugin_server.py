"""A plugin on gRPC's own C++ core. Prints its port, and then each call that it took, as lines of JSON.

Its one argument is JSON with the PEM texts cert, key and clientCa, and the token to demand.
"""
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict

protos, services = grpc.protos_and_services("ocm_plugin.proto")
options = json.loads(sys.argv[1])


def initialize(_):
    capabilities = {"rollout": True, "abort": True, "mutate_manifestwork": True}
    return protos.InitializeResponse(name="python", version="3", capabilities=capabilities)


def validate(request):
    """A cluster's name is the result to give. A rollback gets proto_data in place of text."""
    return protos.ValidateResponse(result=request.metadata.cluster_name, text_data="geprüft")


def validate_abort(request):
    response = validate(request)
    response.proto_data.Pack(request.metadata)
    return response


def mutate(request):
    work = json.loads(request.manifestwork.raw)
    work["spec"]["seenBy"] = "python"
    return protos.MutateManifestWorkResponse(manifestwork={"raw": json.dumps(work).encode()})


ANSWERS = {
    "Initialize": initialize,
    "ValidateRolloutCompletion": validate,
    "ValidateAbortCompletion": validate_abort,
    "MutateManifestWork": mutate,
}


class Plugin:
    def __getattr__(self, method):
        def handle(request, context):
            if dict(context.invocation_metadata()).get("authorization") != f"Bearer {options['token']}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "who are you?")
            size = request.ByteSize()
            request.DiscardUnknownFields()
            if request.ByteSize() != size:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the request has fields that the protocol lacks")
            call = {
                "method": method,
                "caller": [name.decode() for name in context.peer_identities()],
                "request": MessageToDict(request, preserving_proto_field_name=True),
            }
            print(json.dumps(call), flush=True)
            return ANSWERS.get(method, lambda _: Empty())(request)

        return handle


server = grpc.server(ThreadPoolExecutor(1))
services.add_RolloutPluginServiceServicer_to_server(Plugin(), server)
pair = (options["key"].encode(), options["cert"].encode())
port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair], options["clientCa"].encode(), True))
server.start()
print(port, flush=True)
# Ends with the test, however that ends.
sys.stdin.read()
server.stop(0)
