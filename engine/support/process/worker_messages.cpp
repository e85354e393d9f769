#include "engine/support/process/worker_messages.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace kiln {
namespace {

/// A packet is the message's kind, whether more packets follow, and then a part of its text.
constexpr std::size_t packet_header_bytes = 2;
constexpr std::size_t packet_text_bytes = 32'768;

}  // namespace

void send_message(int socket, WorkerMessage::Kind kind, std::string_view text) {
  do {
    const std::string_view part = text.substr(0, packet_text_bytes);
    text.remove_prefix(part.size());
    std::string packet{static_cast<char>(kind), static_cast<char>(!text.empty())};
    packet += part;
    while (::send(socket, packet.data(), packet.size(), MSG_NOSIGNAL) < 0) {
      if (errno == EINTR) continue;
      // The other process mustn't go on waiting for the rest.
      ::shutdown(socket, SHUT_WR);
      return;
    }
  } while (!text.empty());
}

std::optional<WorkerMessage> receive_message(int socket) {
  WorkerMessage message{};
  std::string packet(packet_header_bytes + packet_text_bytes, '\0');
  for (;;) {
    const ssize_t size = ::recv(socket, packet.data(), packet.size(), 0);
    // A reset is reported once, ahead of the packets that the other process sent before it went.
    if (size < 0 && (errno == EINTR || errno == ECONNRESET)) continue;
    if (size < static_cast<ssize_t>(packet_header_bytes)) return std::nullopt;
    if (const auto kind = static_cast<WorkerMessage::Kind>(packet[0]); kind != message.kind) message = {kind, {}};
    message.text.append(packet, packet_header_bytes, static_cast<std::size_t>(size) - packet_header_bytes);
    if (packet[1] == 0) return message;
  }
}

}  // namespace kiln
