"""Runs the real server, with a tokenizer that it does not have to download."""

if __name__ == "__main__":
    import lightrag.lightrag
    from lightrag.api.lightrag_server import main
    from lightrag.utils import Tokenizer

    from golemcore.adapters.outbound.knowledge.worker import Quarters

    lightrag.lightrag.TiktokenTokenizer = lambda *_: Tokenizer("quarters", Quarters())
    main()
