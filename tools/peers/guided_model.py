"""PyTorch models that train with enginebench's ReLU masks and pooling choices.

Rounding puts a few of a million units on the other side of their ReLU, and each moves all the
gradients below it. With the same choices, the two gradients differ by rounding alone.
"""

from collections import Counter

from network import Network
from torch import Tensor, nn
from torch.nn import functional
from torch_model import TorchModel, channels_first

# Their slopes jump.
GUIDED_MODULES = (nn.ReLU, nn.MaxPool2d, nn.Hardswish, nn.Hardsigmoid)


class Guide:
    def __init__(self, model: nn.Module) -> None:
        self.follow({})
        self.modules = [each for each in model.modules() if isinstance(each, GUIDED_MODULES)]
        for module in self.modules:
            module.inplace = False
            module.register_forward_hook(self.replace_output)

    def follow(self, activations: dict[str, Tensor]) -> None:
        """For the next forward pass. Without activations, the model makes its own choices."""
        self.activations = activations
        self.taken: Counter[str] = Counter()
        self.activation_error = 0.0

    def take(self, kind: str, own: Tensor) -> Tensor:
        """enginebench's next tensor. It is compared, so that a wrong choice is not just copied."""
        self.taken[kind] += 1
        theirs = channels_first(self.activations[f"{kind}_{self.taken[kind]}"]).reshape_as(own)
        own = own.detach()
        error = (theirs - own).abs().max() / own.abs().max().clamp(min=1e-30)
        self.activation_error = max(self.activation_error, float(error.nan_to_num(float("inf"))))
        return theirs

    def relu(self, x: Tensor) -> Tensor:
        own = functional.relu(x)
        return x * (self.take("relu", own) > 0) if self.activations else own

    def replace_output(self, module: nn.Module, inputs: tuple[Tensor], own: Tensor) -> Tensor:
        (x,) = inputs
        if not self.activations:
            return own
        if isinstance(module, nn.ReLU):
            return self.relu(x)
        if isinstance(module, nn.MaxPool2d):
            window = (module.kernel_size, module.stride, module.padding)
            _, cells = functional.max_pool2d(
                self.take("pool", x), *window, ceil_mode=module.ceil_mode, return_indices=True
            )
            return x.flatten(2).gather(2, cells.flatten(2)).reshape(own.shape)
        theirs = self.take("ramp", x)
        ramp = (x / 6 + 0.5).where(theirs.abs() < 3, theirs > 0)
        return x * ramp if isinstance(module, nn.Hardswish) else ramp


class GuidedModel(TorchModel):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.guide = Guide(self)

    def relu(self, x: Tensor) -> Tensor:
        return self.guide.relu(x)
