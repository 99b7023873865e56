"""Uses a server through KServe's clients. Arguments: its HTTP and gRPC addresses."""

import asyncio
import sys

import numpy as np
from kserve import InferenceGRPCClient, InferenceRESTClient, InferInput, InferRequest, RESTConfig
from numpy.testing import assert_allclose
from served_models import encode

IDS = np.array([[3, 1, 4], [1, 5, 9]])


def request(binary: bool) -> object:
    inputs = []
    for name, array in {"input_ids": IDS, "attention_mask": np.ones_like(IDS)}.items():
        inputs.append(InferInput(name, list(array.shape), "INT64"))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    return InferRequest("encoder", inputs, parameters={"binary_data_output": binary})


async def main(http_address: str, grpc_address: str) -> None:
    url = f"http://{http_address}"
    async with (
        InferenceRESTClient(RESTConfig(protocol="v2")) as rest,
        InferenceGRPCClient(grpc_address) as rpc,
    ):
        assert await rest.is_server_live(url) and await rest.is_server_ready(url)
        assert await rest.is_model_ready(url, "encoder")
        assert await rpc.is_server_live() and await rpc.is_server_ready()
        assert await rpc.is_model_ready("encoder") and not await rpc.is_model_ready("absent")
        for binary in (False, True):
            over_http = await rest.infer(url, request(binary), model_name="encoder")
            for reply in (over_http, await rpc.infer(request(binary))):
                assert_allclose(reply.outputs[0].as_numpy(), encode(IDS), rtol=1e-5)
            print(f"pass  kserve, HTTP and gRPC, binary={binary}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
