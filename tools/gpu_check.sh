#!/usr/bin/env bash
# Checks and times the CUDA backend on this host's GPU, from a bundle or a built checkout. It needs
# no network, and ends within eight minutes.
#   tools/gpu_check.sh [--device=cpu] [--only=REGEX] [--seconds=N] [FOLDER]
# --device=cpu is a rehearsal. --only picks checks by name, and --seconds is the time for all.
set -uo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

device=gpu only=. deadline=465 out=gpu_check
for argument in "$@"; do
  case $argument in
    --device=cpu | --device=gpu) device=${argument#*=} ;;
    --only=*) only=${argument#*=} ;;
    --seconds=[1-9]*) deadline=${argument#*=} ;;
    -*) deadline=unknown && break ;;
    *) out=$argument ;;
  esac
done
if [[ ! $deadline =~ ^[0-9]+$ ]]; then
  echo "usage: $0 [--device=cpu] [--only=REGEX] [--seconds=N] [FOLDER]" >&2
  exit 2
fi

bin=$root/bin data=$root/share/fashion-mnist
[[ -d $bin ]] || bin=$root/build/bin data=/usr/share/datasets/fashion-mnist
program=${ENGINEBENCH_PROGRAM:-$bin/enginebench}
if [[ ! -x $program ]]; then
  echo "$0: there is no $program; run tools/test.sh first, or unpack a bundle" >&2
  exit 2
fi
mkdir -p "$out" && : >"$out/details.log" && : >"$out/summary.txt" || exit 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# NVIDIA's wheels, as PyTorch installs them, serve if the system has no such libraries.
wheels=$(python3 -c 'import glob, nvidia
print(*(lib for top in nvidia.__path__ for lib in glob.glob(top + "/*/lib")), sep=":")' 2>/dev/null)
if [[ -n $wheels && $(ldd "$bin"/../lib/enginebench/libenginebench_cuda.so 2>&1) == *"not found"* ]]; then
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wheels
fi
export ENGINEBENCH_PROGRAM=$program ENGINEBENCH_REQUIRE_GPU=1 PYTHONDONTWRITEBYTECODE=1

row() { printf '%-22s %-9s %5s  %s\n' "$@" >>"$out/summary.txt"; }

# check NAME MOST_SECONDS WHY_SKIPPED PATTERN COMMAND...; lines that match PATTERN are its result.
check() {
  local name=$1 limit=$2 why_skipped=$3 pattern=$4 start=$SECONDS log=$scratch/$1.log
  shift 4
  [[ $name =~ $only ]] || return 0
  [[ -z $why_skipped ]] || { row "$name" skipped "" "$why_skipped" && return; }
  # A longer run gives each check more.
  ((deadline <= 465)) || limit=$deadline
  ((limit <= deadline - SECONDS)) || limit=$((deadline - SECONDS))
  ((limit > 0)) || { row "$name" FAILED "" "no time was left; try --only=$name" && return; }
  echo "$name" >&2
  timeout --kill-after=5 "$limit" "$@" >"$log" 2>&1 </dev/null
  case $? in
    0) row "$name" ok $((SECONDS - start))s "$(grep -E "$pattern" "$log" | paste -sd ';')" ;;
    124 | 137) row "$name" FAILED "${limit}s" "out of time; try --only=$name --seconds=590" ;;
    *) row "$name" FAILED $((SECONDS - start))s "$(grep -E "$pattern" "$log" | paste -sd ';' | grep . ||
      grep . "$log" | tail -n 1 | cut -c 1-200)" ;;
  esac
  { echo "== $name: $*" && cat "$log"; } >"$log.whole"
  flock "$scratch" cat "$log.whole" >>"$out/details.log"
}

no_gpu="" no_sanitizer="" no_torch="" half=fp16 large_batch=256 peers=()
command -v compute-sanitizer >/dev/null || no_sanitizer="compute-sanitizer is not installed"
python3 -c "import sys, torch; sys.exit('$device' == 'gpu' and not torch.cuda.is_available())" \
  2>/dev/null || no_torch="python3 has no PyTorch for this device"
if [[ $device == cpu ]]; then
  no_gpu="a rehearsal on the CPU" no_sanitizer=$no_gpu half=fp32 large_batch=2
  peers=(--peers torch+channels_last)
fi
run=("$program" "--device=$device")

# What is not timed runs side by side.
check driver 10 "$no_gpu" , nvidia-smi --format=csv,noheader \
  --query-gpu=name,driver_version,memory.total,clocks.max.sm,power.limit
# shellcheck disable=SC2016 # the inner shell expands them
check cudnn_properties 20 "$no_gpu" json bash -c '"$0" >"$1" && echo "$1"' \
  "$bin/cudnn_properties" "$out/cudnn_properties.json"
for precision in fp32 tf32 fp16 bf16; do
  if [[ $device == cpu ]]; then
    [[ $precision != fp32 ]] || check conformance_fp32 110 "" passed "$program" verify --device=cpu &
  else
    check "conformance_$precision" 110 "" '^. +(PASSED|SKIPPED|FAILED) +. [0-9]' \
      "$bin/gpu_tests" "--gtest_filter=*/$precision" &
  fi
done
# The tests for more GPUs than there are skip themselves.
check replicas 110 "$no_gpu" '^. +(PASSED|SKIPPED|FAILED) +. [0-9]' "$bin/gpu_tests" '--gtest_filter=Of/*' &
check behaviour 110 "$no_gpu" '^. +(PASSED|SKIPPED|FAILED) +. [0-9]' "$bin/gpu_tests" '--gtest_filter=-In/*:Of/*' &
unwrapped=$root/libexec/enginebench # a bundle's program, without the script that starts it
[[ -x $unwrapped && $program == "$bin"/* ]] || unwrapped=$program
for tool in memcheck racecheck; do
  # Our kernels alone: the libraries' would take too long, and the driver's refusals are their trials.
  check "sanitizer_$tool" 110 "$no_sanitizer" SUMMARY compute-sanitizer "--tool=$tool" \
    --error-exitcode=1 --report-api-errors=no --kernel-name kns=enginebench \
    "$unwrapped" --device=gpu --model=resnet50 --image_size=64x64 --batch_size=3 --use_fp16 \
    --deterministic --fp16_enable_auto_loss_scale --nocuda_graph --num_warmup_batches=0 --num_batches=1 &
done
wait

# shellcheck disable=SC2317 # check calls it
learns() {
  "$@" --json=- | awk -F '[:,]' '/"val_accuracy"/ && $2 > best { best = $2 }
    END { if (best) print "best accuracy" best; exit !(best > 0.82) }'
}
export -f learns
for precision in $(printf '%s\n' fp32 "$half" | uniq); do
  check "training_$precision" 30 "" ^best bash -o pipefail -c 'learns "$@"' - "$program" train \
    "--device=$device" "--precision=$precision" "--data_dir=$data"
done
check doctor 30 "" '^(Healthy|No problem|This host)' "$program" doctor "--device=$device" \
  "--json=$out/doctor.json"
speed='^total images'
check mnist_mlp 15 "" "$speed" "${run[@]}" --num_batches=2000 --display_every=2000
check mnist_mlp_no_graph 15 "$no_gpu" "$speed" "${run[@]}" --num_batches=2000 --display_every=2000 \
  --nocuda_graph
resnet=(--model=resnet50 "--batch_size=$large_batch" "--precision=$half" --num_warmup_batches=3)
check resnet50 40 "" "$speed|^GPU memory" "${run[@]}" "${resnet[@]}" --max_seconds=2
check resnet50_profile 40 "" "$speed" "${run[@]}" "${resnet[@]}" --num_batches=3 --profile

gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU') one_gpu=$no_gpu
((gpus > 1)) || one_gpu=${no_gpu:-"there is only one GPU"}
for mode in replicated parameter_server independent; do
  check "scaling_$mode" 40 "$one_gpu" "$speed|^Exchange|^Straggler" "${run[@]}" "${resnet[@]}" \
    --max_seconds=2 "--num_gpus=$gpus" "--variable_update=$mode"
done

versus=(python3 "$root/tools/peers/benchmark.py" "--device=$device" --rounds=3 --seconds=0.5 "${peers[@]}")
check pytorch_resnet50 190 "$no_torch" ' times |failed$' "${versus[@]}" --models resnet50 \
  "--batch_size=$large_batch" "--precision=$half"
check pytorch_mnist_mlp 70 "$no_torch" ' times |failed$' "${versus[@]}" --models mnist_mlp
check pytorch_donkey_linear 90 "$no_torch" ' times |failed$' "${versus[@]}" --models donkey_linear

echo
[[ $device == gpu ]] || echo "A rehearsal: every figure is the CPU's."
cat "$out/summary.txt"
echo "Took $SECONDS s. The whole output is in $out/details.log."
[[ -s $out/summary.txt ]] && ! grep -qE '^\S+ +FAILED' "$out/summary.txt"
