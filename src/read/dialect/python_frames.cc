#include "read/dialect/python_frames.h"

#include <algorithm>
#include <span>

namespace stepscope {
namespace {

// PyTorch strips the import path from file names, so libraries are known by their first part.
constexpr std::string_view kPythonsModules[] = {
    "abc.py",         "asyncio/",      "base64.py",    "codecs.py",        "collections/",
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
    "zipfile"};

// Those that only do what they are called for. One that builds models or runs the loop, such as
// transformers, counts as the job's own.
constexpr std::string_view kLibraries[] = {
    "torch/", "triton/",     "numpy/", "scipy/",    "pandas/",  "pyarrow/", "sklearn/", "h5py/",
    "PIL/",   "matplotlib/", "tqdm/",  "requests/", "urllib3/", "psutil/",  "yaml/"};

bool IsInAnyOf(std::string_view path, std::span<const std::string_view> beginnings) {
  return std::ranges::any_of(
      beginnings, [&](std::string_view beginning) { return path.starts_with(beginning); });
}

}  // namespace

bool NamesUserCode(std::string_view frame) {
  if (!Contains(frame, "): ") || StartsWithAny(frame, {"<built-in", "<frozen", "<string>"}) ||
      Contains(frame, "/torch/"))
    return false;
  constexpr std::string_view kInstalled = "-packages/";
  if (const std::size_t at = frame.rfind(kInstalled); at != std::string_view::npos)
    return !IsInAnyOf(frame.substr(at + kInstalled.size()), kLibraries);
  return !Contains(frame, "/lib/python") && !IsInAnyOf(frame, kPythonsModules) &&
         !IsInAnyOf(frame, kLibraries);
}

}  // namespace stepscope
