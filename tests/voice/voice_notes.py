from dataclasses import replace

from golemcore.domain.model.messages import Media


async def send_note(bot, audio):
    bot.channel.files["note"] = audio
    message = replace(bot.message(""), media=(Media("voice note", "note", "note.ogg"),))
    await bot.container.conversations().submit(message)
    await bot.settle()
