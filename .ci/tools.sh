# The programs that the tests need beside Node. PG_BIN, NODE24_BIN, WEED_BIN and CHROMIUM_PATH name ones you already have.

die() {
  echo ".ci/run: $*" >&2
  exit 1
}

is_root() { ((EUID == 0)); }
has() { PATH="$PATH:/usr/sbin" command -v "$1" >/dev/null; }

# Root's home is closed to the user that Postgres runs as.
if is_root; then TOOLS=/opt/agui-ci; else TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/agui-ci"; fi

# from_conda <variable> <folder> <package> <program>: exports in the variable the folder that holds the program.
from_conda() {
  local variable=$1 prefix="$TOOLS/$2" package=$3 program=$4
  if [[ -n ${!variable:-} ]]; then
    [[ -x ${!variable}/$program ]] || die "$variable is ${!variable}, which holds no $program."
    return
  fi
  if [[ ! -x $prefix/bin/$program ]]; then
    has micromamba || die "$package is missing. Install micromamba, or set $variable to a folder that holds its $program."
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package"
  fi
  export "$variable=$prefix/bin"
}

from_debian() {
  (($#)) || return 0
  is_root && has apt-get || die "Some programs are missing. On Debian: sudo apt-get install $*"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

install_tools() {
  has node && has npm || die 'Node 20.19 or later is missing.'
  from_conda PG_BIN postgres postgresql=18 initdb
  from_conda NODE24_BIN node24 nodejs=24 node
  from_conda WEED_BIN seaweedfs seaweedfs weed
  local missing=()
  has "${CHROMIUM_PATH:-chromium}" || missing+=(chromium)
  has nginx || missing+=(nginx)
  has pgbouncer || missing+=(pgbouncer)
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  from_debian "${missing[@]}"
  echo "Node $(node -v) and $("$NODE24_BIN/node" -v), $("$PG_BIN/postgres" -V)"
}

# Postgres refuses to run as root.
as_postgres() (
  cd "$pg_home"
  if is_root; then runuser -u nobody -- "$PG_BIN/$1" -D data "${@:2}"; else "$PG_BIN/$1" -D data "${@:2}"; fi
)

stop_postgres() {
  [[ ! -f $pg_home/data/postmaster.pid ]] || as_postgres pg_ctl --silent --mode immediate stop
  rm -rf "$pg_home"
}

# Exports DATABASE_URL for a new server on a free loopback port, which ends with this script.
start_postgres() {
  local port
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  pg_home=$(mktemp -d)
  trap stop_postgres EXIT
  if is_root; then chown nobody "$pg_home"; fi
  as_postgres initdb --username=postgres --auth=trust --encoding=UTF8 --locale=C --no-sync >/dev/null
  printf '%s\n' "port = $port" "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" 'max_connections = 300' \
    >>"$pg_home/data/postgresql.conf"
  as_postgres pg_ctl --silent --log log start || die "Postgres did not start: $(cat "$pg_home/log")"
  export DATABASE_URL="postgres://postgres@127.0.0.1:$port/postgres"
}

# Exports S3_ENDPOINT for a new SeaweedFS on free loopback ports. Call it in a subshell, which it ends with.
start_s3() {
  local ports
  read -ra ports < <(python3 -c 'import socket
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
print(*[each.getsockname()[1] for each in held])')
  s3_home=$(mktemp -d)
  echo '{"identities":[{"name":"test","credentials":[{"accessKey":"test","secretKey":"test"}],"actions":["Admin"]}]}' >"$s3_home/s3.json"
  "$WEED_BIN/weed" server -dir="$s3_home" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -master.volumeSizeLimitMB=256 -volume.max=200 -s3 -s3.config="$s3_home/s3.json" -s3.port.iceberg=0 \
    -master.port="${ports[0]}" -master.port.grpc="${ports[1]}" -volume.port="${ports[2]}" -volume.port.grpc="${ports[3]}" \
    -filer.port="${ports[4]}" -filer.port.grpc="${ports[5]}" -s3.port="${ports[6]}" -s3.port.grpc="${ports[7]}" \
    >"$s3_home/log" 2>&1 &
  s3_pid=$!
  trap 'kill -9 "$s3_pid"; rm -rf "$s3_home"' EXIT
  export S3_ENDPOINT="http://127.0.0.1:${ports[6]}"
  for _ in {1..120}; do
    if (: <"/dev/tcp/127.0.0.1/${ports[6]}") 2>/dev/null; then return; fi
    sleep 1
  done
  die "SeaweedFS did not start: $(tail -n 20 "$s3_home/log")"
}
