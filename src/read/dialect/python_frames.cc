#include "read/dialect/python_frames.h"

namespace stepscope {
namespace {

// PyTorch strips the import path from file names, so libraries are known by their first part.
bool IsInPythonsLibrary(std::string_view path) {
  return StartsWithAny(
      path, {"abc.py",         "asyncio/",      "base64.py",    "codecs.py",        "collections/",
             "concurrent/",    "contextlib.py", "copy.py",      "copyreg.py",       "csv.py",
             "dataclasses.py", "datetime.py",   "difflib.py",   "encodings/",       "enum.py",
             "fnmatch.py",     "fractions.py",  "functools.py", "genericpath.py",   "glob.py",
             "gzip.py",        "heapq.py",      "http/",        "importlib/",       "inspect.py",
             "json/",          "linecache.py",  "logging/",     "multiprocessing/", "os.py",
             "pathlib",        "pickle.py",     "posixpath.py", "pprint.py",        "queue.py",
             "random.py",      "re.py",         "re/",          "runpy.py",         "selectors.py",
             "shutil.py",      "socket.py",     "ssl.py",       "statistics.py",    "subprocess.py",
             "tarfile.py",     "tempfile.py",   "textwrap.py",  "threading.py",     "traceback.py",
             "typing.py",      "urllib/",       "warnings.py",  "weakref.py",       "xml/",
             "zipfile"});
}

// Those that only do what they are called for. One that builds models or runs the loop, such as
// transformers, counts as the job's own.
bool IsInCommonLibrary(std::string_view path) {
  return StartsWithAny(
      path, {"torch/", "triton/", "numpy/", "scipy/", "pandas/", "pyarrow/", "sklearn/", "h5py/",
             "PIL/", "matplotlib/", "tqdm/", "requests/", "urllib3/", "psutil/", "yaml/"});
}

}  // namespace

bool NamesUserCode(std::string_view frame) {
  if (!Contains(frame, "): ") || StartsWithAny(frame, {"<built-in", "<frozen", "<string>"}) ||
      Contains(frame, "/torch/"))
    return false;
  constexpr std::string_view kInstalled = "-packages/";
  if (const std::size_t at = frame.rfind(kInstalled); at != std::string_view::npos)
    return !IsInCommonLibrary(frame.substr(at + kInstalled.size()));
  return !Contains(frame, "/lib/python") && !IsInPythonsLibrary(frame) && !IsInCommonLibrary(frame);
}

}  // namespace stepscope
