#!/usr/bin/env bash
# The shipped alert rules pass their tests. Then a real Prometheus scrapes the daemon's metrics_file
# through node_exporter, and answers each query of the shipped dashboard.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_commands promtool prometheus prometheus-node-exporter curl jq
rules=$SOURCE_DIR/config/prometheus-rules.yml
dashboard=$SOURCE_DIR/config/grafana-dashboard.json
exporter=127.0.0.1:$(free_port)
server=127.0.0.1:$(free_port)

assert "the rules pass their tests" \
    promtool test rules "$SOURCE_DIR/tests/system/prometheus_rules.yml"

# ask PATH NAME=VALUE...
ask() {
    local field fields=()
    for field in "${@:2}"; do fields+=(--data-urlencode "$field"); done
    curl --silent --get "${fields[@]}" "http://$server/api/v1/$1"
}

# has_value QUERY succeeds if the result has a number.
has_value() {
    ask query "query=$1" | jq -e 'any(.data.result[]?; .value[1] != "NaN")' >/dev/null
}

expect_value() {
    WAIT_LIMIT=60 wait_until "a result of $1" has_value "$1"
}

# Does what Grafana does with the dashboard's variables.
with_variables() {
    sed -e "s/[$]instance/$exporter/g" -e 's/[$]cluster/.*/g' -e 's/[$]__range/86400s/g'
}

mkdir "$WORK/captures" "$WORK/textfiles"
start_receiver working
cat >"$WORK/jobherald.ini" <<END
[daemon]
state_dir = state
metrics_file = textfiles/jobherald.prom
[watch main]
directory = captures
[destination ops]
type = webhook
url = $(receiver_url working)
END
cat >"$WORK/prometheus.yml" <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$rules]
scrape_configs:
  - job_name: node
    static_configs: [{targets: ["$exporter"]}]
END
write_failure "$WORK/captures" 901
start daemon "$JOBHERALD" run -c "$WORK/jobherald.ini"
start exporter prometheus-node-exporter --web.listen-address="$exporter" \
    --collector.disable-defaults --collector.textfile \
    --collector.textfile.directory="$WORK/textfiles"
start prometheus prometheus --config.file="$WORK/prometheus.yml" \
    --storage.tsdb.path="$WORK/data" --web.listen-address="$server"

# An increase needs a sample from before it.
wait_until "the first failure" has_value 'count_over_time(cluster:jobherald_jobs_failed:sum[1h]) > 2'
write_failure "$WORK/captures" 902
expect_value 'cluster:jobherald_jobs_failed:sum == 2'
expect_value 'sum(jobherald_lost_cpu_seconds_total{partition="a100"}) == 2 * 4 * 37'
expect_value 'sum(jobherald_lost_gpu_seconds_total{partition="a100"}) == 2 * 2 * 37'
expect_value 'node_textfile_scrape_error == 0'

mapfile -t queries < <(jq -r '.panels[].targets[].expr' "$dashboard" | with_variables)
assert "each panel has a query" test "${#queries[@]}" -ge "$(jq '.panels | length' "$dashboard")"
for query in "${queries[@]}"; do
    assert_equal "the status of $query" success "$(ask query "query=$query" | jq -r .status)"
    expect_value "$query"
done

mapfile -t variables < <(jq -r '.templating.list[] | select(.type == "query").query' "$dashboard" |
    with_variables)
for query in "${variables[@]}"; do
    [[ $query =~ ^label_values\((.*),\ ([a-z]+)\)$ ]] || fail "cannot run $query"
    ask "label/${BASH_REMATCH[2]}/values" "match[]=${BASH_REMATCH[1]}" >"$WORK/values"
    assert "$query has values" jq -e '.data | length > 0' "$WORK/values"
done

# The rules' own tests make up their series, and would not notice a wrong name.
mapfile -t names < <(grep -oP '(?<![:\w])jobherald_\w+' "$rules" | sort -u)
for name in "${names[@]}"; do expect_value "$name"; done
expect_value 'jobherald_deliveries_total{outcome="given_up"} == 0'
assert_equal "the rules' health" ok \
    "$(ask rules | jq -r '[.data.groups[].rules[].health] | unique | join(" ")')"
report "${#queries[@]} queries and ${#variables[@]} variables on $(prometheus --version 2>&1 | head -1)"
