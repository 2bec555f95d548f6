#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "read/model/form_maker.h"

namespace stepscope {

// Fills a Trace's bare columns in Kineto's terms, for the readers of other formats. BuildModel
// comes next.
//
//   EventWriter out(trace);
//   const FormId form = out.Shared("stream", 7).Own("correlation").Span(name, "kernel", "0", "7");
//   out.Add(form, start, duration, {correlation});
//
// Making a form costs a hash of all its text, and adding an event a few stores.
class EventWriter {
 public:
  // `trace` must stay where it is.
  explicit EventWriter(Trace& trace) : trace_(trace), maker_(trace) {}

  // Arguments of the next form, which all its events share.
  EventWriter& Shared(std::string_view key, std::string_view text);
  EventWriter& Shared(std::string_view key, std::int64_t value);
  EventWriter& SharedJson(std::string_view key, std::string_view json);
  // Those for which each event brings a number, in this order. A real is a double's bits.
  EventWriter& Own(std::string_view key);
  EventWriter& OwnReal(std::string_view key);

  // Ends a form. Equal forms get one id. On a device, `process` and `thread` are the device's and
  // the stream's numbers. Text that is not UTF-8 is mended. Throws Error when there are too many.
  FormId Finish(char phase, std::string_view name, std::string_view category,
                std::string_view process, std::string_view thread);
  FormId Span(std::string_view name, std::string_view category, std::string_view process,
              std::string_view thread) {
    return Finish('X', name, category, process, thread);
  }

  // `numbers` has one for each of the form's own arguments. Any time may be passed: impossible ones
  // are left out later, and so is a start of 0. Throws Error when there are too many events.
  EventId Add(FormId form, Nanos start, Nanos duration, std::span<const std::int64_t> numbers);
  EventId Add(FormId form, Nanos start, Nanos duration,
              std::initializer_list<std::int64_t> numbers = {}) {
    return Add(form, start, duration, std::span(numbers.begin(), numbers.size()));
  }

  void NameThread(std::string_view process, std::string_view thread, std::string_view name);
  // A top-level key, such as distributedInfo, deviceProperties, host_name or baseTimeNanoseconds.
  void AddMetadata(std::string key, std::string json);

 private:
  Trace& trace_;
  FormMaker maker_;
  RawFormWriter next_;
  StringPool packed_;  // A form's id here is one more than in the trace.
};

}  // namespace stepscope
