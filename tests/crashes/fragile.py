"""The program, with two planted faults that kill it: one in working on a message, and one in rendering a reply."""

import os
import signal

from golemcore.__main__ import main
from golemcore.adapters.inbound.telegram.channel import TelegramChannel
from golemcore.domain import crashes
from golemcore.domain.systems.input_sanitization import InputSanitizationSystem

# Fewer than in earnest, as each one costs a real start.
STRIKES = 2


def plant(owner, method, is_fatal):
    sound = getattr(owner, method)

    def faulty(self, argument):
        if is_fatal(argument):
            os.kill(os.getpid(), signal.SIGKILL)
        return sound(self, argument)

    setattr(owner, method, faulty)


if __name__ == "__main__":
    crashes.MOST_STRIKES = STRIKES
    plant(InputSanitizationSystem, "run", lambda turn: "#poison" in turn.intake.text)
    plant(TelegramChannel, "parts", lambda reply: reply.final and "#venom" in reply.text)
    main()
