#include "server/logging.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace leafsign {
namespace {

class JsonMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& record, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    google::protobuf::StringValue message;
    message.set_value(record.payload.data(), record.payload.size());
    std::string json;
    (void)google::protobuf::util::MessageToJsonString(message, &json);
    line.append(json);
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

}  // namespace

void StartLogging(bool json) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMessage>('j').set_pattern(
      json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%j})"
           : "%Y-%m-%dT%H:%M:%S.%eZ %l %v");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("leafsignd"));
  spdlog::set_formatter(std::move(formatter));
}

}  // namespace leafsign
