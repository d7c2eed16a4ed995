"""PyTorch's training step for the benchmark."""

from collections.abc import Callable

import torch
from network import Network
from torch import Tensor
from torch_model import TorchModel, channels_first, random_targets

HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def make_optimizer(model: TorchModel, capturable: bool) -> torch.optim.Optimizer:
    rate = model.network.learning_rate
    parameters = model.parameters()
    if model.network.optimizer == "sgd":
        decay = model.network.weight_decay
        return torch.optim.SGD(parameters, rate, weight_decay=decay, fused=True)
    if model.network.optimizer == "adam":
        return torch.optim.Adam(parameters, rate, eps=1e-7, fused=True, capturable=capturable)
    return torch.optim.RMSprop(
        parameters, rate, alpha=0.9, eps=1e-7, foreach=True, capturable=capturable
    )


def as_cuda_graph(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    # Tuning and compiling have to be over before the capture, and on a stream of their own.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


def prepare(
    network: Network, options: set[str], threads: int, device: str, precision: str
) -> Callable[[int], int]:
    torch.set_flush_denormal(True)  # before the threads start, so that they inherit it
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    place = "cuda" if device == "gpu" else "cpu"
    model = TorchModel(network).to(place)
    x = channels_first(torch.rand(network.batch, *network.layers[0].shape, device=place))
    if "channels_last" in options:
        model.to(memory_format=torch.channels_last)
    else:
        x = x.contiguous()
    targets = [target.to(place) for target in random_targets(network, network.batch)]
    optimizer = make_optimizer(model, "graph" in options)

    loss_of = torch.compile(model.loss) if "compile" in options else model.loss
    # Compiling the update pays where PyTorch has no fused kernel for it.
    compiles_update = "compile" in options and not optimizer.defaults.get("fused")
    update = torch.compile(optimizer.step) if compiles_update else optimizer.step

    # The loss is not scaled, which spares PyTorch a pass over the gradients.
    def step() -> Tensor:
        optimizer.zero_grad()
        if precision in HALF_TYPES:
            with torch.autocast(place, HALF_TYPES[precision], cache_enabled=False):
                loss = loss_of(x, targets)
        else:
            loss = loss_of(x, targets)
        loss.backward()
        update()
        return loss.detach()

    run_step = as_cuda_graph(step) if "graph" in options else step

    def run(steps: int) -> int:
        for _ in range(steps):
            run_step().item()
        return steps

    return run
