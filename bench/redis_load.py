"""Starts a Redis server, pipes a file of requests into it, and prints the CPU time that they took.

redis_load.py SERVER REQUESTS ROUNDS
"""

import random
import sys
from pathlib import Path

from measure import run
from redis_server import KEYS, SCRIPT, serving

# K is a key's number, N another number and V a value.
REQUESTS = [
    *("get key:K", "set key:K V", "mget key:K key:N", "setex session:K 600 V", "incr counter:K"),
    *("hset user:K field:N V", "hgetall user:K", "lpush queue V", "rpop queue", "sadd seen K"),
    *("sismember seen K", "zadd scores N player:K", "zrange scores 0 9", "eval SCRIPT 1 key:K V"),
]
USUAL_SHARES = [24, 12, 3, 3, 4, 4, 2, 3, 3, 3, 3, 4, 2, 1]


def requests(seed: int, count: int) -> bytes:
    """In Redis's protocol. Each seed has its own data, and its own shares of the commands."""
    chance = random.Random(seed)
    shares = [share * chance.uniform(0.5, 2) for share in USUAL_SHARES]
    lines = []
    for request in chance.choices(REQUESTS, shares, k=count):
        key, number = (str(chance.randrange(int(KEYS))) for _ in range(2))
        value = chance.randbytes(chance.randrange(2, 30)).hex()
        filled = request.replace("K", key).replace("N", number).replace("V", value)
        words = [SCRIPT if word == "SCRIPT" else word for word in filled.split()]
        lines += [f"*{len(words)}\r\n", *(f"${len(word)}\r\n{word}\r\n" for word in words)]
    return "".join(lines).encode()


def main(binary: str, file: str, rounds: str) -> None:
    load = Path(file).read_bytes() * int(rounds)
    with serving([binary]) as server:
        before = server.cpu_seconds()
        summary = run(server.client("redis-cli", "--pipe"), stdin=load).decode().splitlines()[-1]
        print(summary, f"{server.cpu_seconds() - before:.6f}", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
