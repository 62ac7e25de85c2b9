"""Serves an empty ArcadeDB over Bolt on loopback until stdin closes. Arguments: folder, password, two ports."""

import sys

import arcadedb_embedded

folder, password, bolt_port, http_port = sys.argv[1:]
config = {
    "host": "127.0.0.1",
    "http_port": int(http_port),
    "bolt_port": int(bolt_port),
    "server_plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
}
server = arcadedb_embedded.ArcadeDBServer(folder, password, config, jvm_kwargs={"heap_size": "512m"})
server.start()
server.create_database("runs")
print("ready", flush=True)
sys.stdin.read()
