#!/usr/bin/env bash
# Installs NVIDIA's nvcc 13.0 from PyPI as FOLDER/nvidia/cu13/bin/nvcc.
set -euo pipefail
folder=${1:?usage: fetch_nvcc.sh FOLDER}
python -m pip install --quiet --target "$folder" "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*"
ln -sfn lib "$folder/nvidia/cu13/lib64"
