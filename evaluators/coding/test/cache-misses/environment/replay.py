import sys

from cache import Cache
from source import fetch

cache, outcomes = Cache(int(sys.argv[1])), []
for key in sys.argv[2:]:
    if cache.get(key):
        outcomes.append("hit")
    else:
        outcomes.append("miss")
        cache.put(key, fetch(key))
print(*outcomes)
