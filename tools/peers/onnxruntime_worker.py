"""ONNX Runtime in a race: `onnxruntime_worker.py MODEL.onnx FEED OUTPUTS THREADS`."""

import sys

import onnxruntime
from safetensors.numpy import load_file, save_file
from worker import serve


def main(model: str, feed_file: str, output_file: str, threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options)
    feed = load_file(feed_file)
    names = [output.name for output in session.get_outputs()]
    save_file(dict(zip(names, session.run(None, feed), strict=True)), output_file)
    serve(lambda: session.run(None, feed))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
