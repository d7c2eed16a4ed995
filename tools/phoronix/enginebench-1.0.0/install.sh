#!/bin/sh
# The Phoronix Test Suite runs this in the test's own folder, and then the script that it writes.
if ! command -v enginebench >installed-program; then
  echo "There is no enginebench on the PATH; install it first." >&2
  echo 2 >~/install-exit-status
  exit 2
fi
cat >enginebench <<'SCRIPT'
#!/bin/sh
program=$(cat "$(dirname "$0")/installed-program")
case $1 in
  training_score) line="Training score:" && shift && set -- score "$@" ;;
  inference_score) line="Inference score:" && shift && set -- score "$@" ;;
  *) line="total images/sec:" && set -- --max_seconds=20 --max_warmup_seconds=5 "$@" ;;
esac
"$program" "$@" >"$LOG_FILE" 2>&1
echo $? >~/test-exit-status
result=$(sed -n "s|^$line *\([0-9.]*\).*|\1|p" "$LOG_FILE")
[ -z "$result" ] || echo "Result: $result" >>"$LOG_FILE"
SCRIPT
chmod +x enginebench
echo 0 >~/install-exit-status
