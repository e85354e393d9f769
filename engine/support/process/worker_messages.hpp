#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What a host and its worker send each other. Their socket keeps packets whole, so a worker that dies in the middle of
// a message can't make the report of its death look like the rest of that message.
namespace kiln {

/// The worker's descriptor for the socket.
inline constexpr int worker_socket = 3;
/// A worker's arguments are this and its host's process ID.
inline constexpr std::string_view worker_flag = "--worker-of";

struct WorkerMessage {
  enum class Kind : std::uint8_t {
    request,
    accepted,  ///< The request has been read. A worker that dies before this didn't die of it.
    reply,
    error,  ///< The text is that of the exception that the request caused.
    death,  ///< The text says how the process ended.
  };

  Kind kind;
  std::string text;
};

/// Does nothing if the other process has gone. Receiving then says so.
void send_message(int socket, WorkerMessage::Kind kind, std::string_view text = {});
/// Waits for a whole message. Returns nothing if the other process has gone.
[[nodiscard]] std::optional<WorkerMessage> receive_message(int socket);

}  // namespace kiln
