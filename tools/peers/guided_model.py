"""A PyTorch model that trains with enginebench's ReLU masks and pooling choices.

Rounding puts a few of a million units on the other side of their ReLU, and each moves all the
gradients below it. With the same choices, the two gradients differ by rounding alone.
"""

from network import Network
from torch import Tensor, nn
from torch.nn import functional
from torch_model import TorchModel, channels_first


class GuidedModel(TorchModel):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.follow({})
        for module in self.children():
            if isinstance(module, nn.MaxPool2d):
                module.register_forward_hook(self.pool)

    def follow(self, activations: dict[str, Tensor]) -> None:
        """For the next forward pass. Without activations, it makes its own choices."""
        self.activations = activations
        self.taken = {"relu": 0, "pool": 0}
        self.activation_error = 0.0

    def take(self, kind: str, own: Tensor) -> Tensor:
        """enginebench's next tensor. It is compared, so that a wrong choice is not just copied."""
        self.taken[kind] += 1
        theirs = channels_first(self.activations[f"{kind}_{self.taken[kind]}"])
        own = own.detach()
        error = (theirs - own).abs().max() / own.abs().max().clamp(min=1e-30)
        self.activation_error = max(self.activation_error, float(error.nan_to_num(float("inf"))))
        return theirs

    def relu(self, x: Tensor) -> Tensor:
        own = functional.relu(x)
        return x * (self.take("relu", own) > 0) if self.activations else own

    def pool(self, module: nn.MaxPool2d, inputs: tuple[Tensor], own: Tensor) -> Tensor:
        if not self.activations:
            return own
        window = (module.kernel_size, module.stride, module.padding)
        _, cells = functional.max_pool2d(
            self.take("pool", inputs[0]), *window, ceil_mode=module.ceil_mode, return_indices=True
        )
        return inputs[0].flatten(2).gather(2, cells.flatten(2)).reshape(own.shape)
