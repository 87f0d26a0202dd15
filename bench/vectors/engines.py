"""The indexes that run.py compares. Each has a build record and a search(setting)."""

import json
import subprocess
import time

import numpy as np

K = 10


def read_fvecs(path):
    raw = np.memmap(path, dtype="<f4", mode="r")
    return raw.reshape(-1, int(raw[:1].view("<i4")[0]) + 1)[:, 1:]


def timed(work):
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    return result, {"cpu_s": time.process_time() - cpu, "wall_s": time.perf_counter() - wall}


class Library:
    """A peer from PyPI. It gets all queries in one call, so Python costs it nothing."""

    def __init__(self, name, folder, queries, threads, rebuild):
        self.queries = np.ascontiguousarray(read_fvecs(queries))
        path, record = folder / f"{name}.index", folder / f"{name}.json"
        if rebuild or not record.exists():
            base = np.ascontiguousarray(read_fvecs(folder / "base.fvecs"))
            _, self.build = timed(lambda: self.create(base, threads))
            self.save(str(path))
            self.build.update(threads=threads, bytes=path.stat().st_size)
            record.write_text(json.dumps(self.build))
        else:
            self.load(str(path))
            self.build = json.loads(record.read_text())

    def search(self, setting):
        return timed(lambda: self.query(setting))


class Hnswlib(Library):
    settings = [16, 32, 64, 128, 192, 256, 400]  # ef

    def empty(self):
        import hnswlib

        return hnswlib.Index("cosine", self.queries.shape[1])

    def create(self, base, threads):
        self.index = self.empty()
        self.index.init_index(len(base), M=16, ef_construction=200)
        self.index.add_items(base, num_threads=threads)

    def save(self, path):
        self.index.save_index(path)

    def load(self, path):
        self.index = self.empty()
        self.index.load_index(path)

    def query(self, ef):
        self.index.set_ef(ef)
        return self.index.knn_query(self.queries, K, num_threads=1)[0]


class Usearch(Library):
    settings = Hnswlib.settings

    def create(self, base, threads):
        from usearch.index import Index

        self.index = Index(ndim=base.shape[1], metric="cos", dtype="f16")
        self.index.add(np.arange(len(base)), base, threads=threads)

    def save(self, path):
        self.index.save(path)

    def load(self, path):
        from usearch.index import Index

        self.index = Index.restore(path)

    def query(self, ef):
        self.index.expansion_search = ef
        return self.index.search(self.queries, K, threads=1).keys


class Faiss(Library):
    """Clusters, 4-bit product codes looked up in registers, then exact rescoring."""

    # The share of the clusters to read, and the rows to rescore.
    settings = [(1 / 16, 100), (1 / 8, 200), (1 / 4, 200), (1 / 4, 400), (3 / 8, 400), (1 / 2, 400), (1 / 2, 800), (1, 100), (1, 400)]

    def code_count(self, width):
        return width // 4

    def create(self, base, threads):
        import faiss

        faiss.omp_set_num_threads(threads)
        width, clusters = base.shape[1], 2 ** round(np.log2(2 * len(base) ** 0.5))
        recipe = f"IVF{clusters},PQ{self.code_count(width)}x4fs,RFlat"
        self.index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
        sample = np.random.default_rng(1).permutation(len(base))[: 50 * clusters]
        self.index.train(base[sample])
        self.index.add(base)

    def save(self, path):
        import faiss

        faiss.write_index(self.index, path)

    def load(self, path):
        import faiss

        self.index = faiss.read_index(path)

    def query(self, setting):
        import faiss

        faiss.omp_set_num_threads(1)
        clusters = faiss.extract_index_ivf(self.index)
        clusters.nprobe, self.index.k_factor = int(setting[0] * clusters.nlist), setting[1] / K
        return self.index.search(self.queries, K)[1]


class FaissLongCodes(Faiss):
    settings = [(1 / 16, 30), (1 / 8, 60), (1 / 4, 60), (3 / 8, 60), (3 / 8, 120), (1 / 2, 60), (3 / 4, 60), (1, 30)]

    def code_count(self, width):
        return width // 2


class Go:
    """An index in Go, in a process of ./worker that is asked one query at a time."""

    settings = [0.05, 0.12, 0.3, 0.5, 0.7, 1, 2]  # effort

    def __init__(self, name, folder, queries, threads, rebuild):
        command = [folder / "worker", "-threads", str(threads), name, folder / "base.fvecs", queries]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.build = json.loads(self.process.stdout.readline())

    def search(self, effort):
        print(effort, file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        return np.array(reply.pop("rows")), reply


class CoderHnsw(Go):
    settings = [0.1, 1, 10]


class Chromem(Go):
    settings = [1]  # it is exact


ENGINES = {
    "default": Go,
    "scan": Go,
    "graph": Go,
    "faiss": Faiss,
    "faiss-long": FaissLongCodes,
    "hnswlib": Hnswlib,
    "usearch": Usearch,
    "coder-hnsw": CoderHnsw,
    "chromem-go": Chromem,
}
