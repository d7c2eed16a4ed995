"""Models from the Hugging Face hub, as folders."""

from huggingface_hub import snapshot_download


def download(name: str) -> str:
    files = ["config.json", "preprocessor_config.json", "model.safetensors"]
    folder: str = snapshot_download(name, allow_patterns=files)
    return folder
