#include "python/bindings.h"
#include "serve/server.h"

namespace stepscope {
namespace {

// Its threads may need the GIL to finish a request, so it must be stopped without it.
class StoppableServer {
 public:
  StoppableServer(std::shared_ptr<Workspace> workspace, int port)
      : server_(std::make_unique<Server>(std::move(workspace), port)), url_(server_->url()) {}
  StoppableServer(const StoppableServer&) = delete;
  StoppableServer& operator=(const StoppableServer&) = delete;
  ~StoppableServer() { Close(); }

  [[nodiscard]] const std::string& url() const { return url_; }
  void Close() {
    std::unique_ptr<Server> server = std::move(server_);
    const nb::gil_scoped_release released;
    server.reset();
  }

 private:
  std::unique_ptr<Server> server_;
  std::string url_;
};

}  // namespace

void BindViewer(nb::module_& module) {
  nb::class_<StoppableServer>(module, "Server")
      .def(nb::init<std::shared_ptr<Workspace>, int>())
      .def("url", &StoppableServer::url)
      .def("close", &StoppableServer::Close);
  nb::class_<Viewer>(module, "Viewer")
      .def(nb::init<std::shared_ptr<Workspace>>())
      .def("answer", [](Viewer& viewer, const std::string& path,
                        std::map<std::string, std::string> parameters) {
        Reply reply;
        {
          const nb::gil_scoped_release released;
          reply = viewer.Answer(path, Parameters(std::move(parameters)));
        }
        return std::tuple(reply.status, reply.headers,
                          nb::bytes(reply.body.data(), reply.body.size()));
      });
}

}  // namespace stepscope
