"""sentence-transformers as it comes. It reads a JSON list of texts, and prints the seconds.

PEERS/sentence-transformers/bin/python benchmarks/peers/sentence_vectors.py MODEL OUTPUT.npy
"""

import json
import sys
import time

import numpy as np
from sentence_transformers import SentenceTransformer

texts, model = json.load(sys.stdin), SentenceTransformer(sys.argv[1], device="cpu")
model.encode(texts[:32])
started = time.perf_counter()
vectors = model.encode(texts)
print(time.perf_counter() - started)
np.save(sys.argv[2], vectors)
