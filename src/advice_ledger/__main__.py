from advice_ledger.cli import main

if __name__ == "__main__":
    main(prog_name="advice-ledger")
