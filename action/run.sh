#!/usr/bin/env bash
# Runs the doctor once: annotations on standard output, a job summary, and the reports as outputs.
set -euo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/tollscope-reports.XXXXXX")
flags=(--format github --markdown "$reports/summary.md")
for format in sarif junit html; do
  path=$reports/doctor.${format/junit/xml}
  flags+=("--$format" "$path")
  echo "$format=$path" >>"$GITHUB_OUTPUT"
done

# Code scanning takes only results that point at a file of the repository.
workflow=${GITHUB_WORKFLOW_REF#"$GITHUB_REPOSITORY/"}
flags+=("--source-file=${INPUT_SOURCE_FILE:-${workflow%%@*}}")

add() { [ -z "$2" ] || flags+=("--$1=$2"); }
add method "${INPUT_METHOD:-}"
add body "${INPUT_BODY:-}"
add mcp-tool "${INPUT_MCP_TOOL:-}"
add fail-on "${INPUT_FAIL_ON:-}"
add wait "${INPUT_WAIT:-}"

set -o noglob
for word in ${INPUT_ARGS:-}; do flags+=("$word"); done

status=0
"$BINARY" doctor "${flags[@]}" -- "$INPUT_URL" || status=$?
[ ! -f "$reports/summary.md" ] || cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"
case $status in
0) echo result=passed ;;
1) echo result=failed ;;
*) echo result=could-not-tell ;;
esac >>"$GITHUB_OUTPUT"
exit "$status"
