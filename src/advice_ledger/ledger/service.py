"""The `Ledger` methods about what a server needs: tokens and webhooks."""

from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.tokens import Credentials, NewToken, create_token
from advice_ledger.store import tokens
from advice_ledger.store.tokens import Scope, Token
from advice_ledger.values import check_id, check_word


class ServiceMethods(HasContext):
    def create_token(self, name: str, *, scope: Scope | str = Scope.READ) -> NewToken:
        """Make a token for the server. Only a digest of its `secret` is stored, so keep that now."""
        return create_token(self._context, check_id(name, "name"), check_word(scope, "scope", Scope))

    def tokens(self) -> list[Token]:
        """Return every token by name, revoked ones included."""
        return self._context.database.read(tokens.load_tokens)

    def revoke_token(self, name: str) -> bool:
        """End a token and its sign-ins at once. Return `False` if it was revoked already."""
        name, context = check_id(name, "name"), self._context
        return context.database.write(lambda each: tokens.revoke_token(each, name, context.now()))


def credentials_of(ledger: ServiceMethods) -> Credentials:
    """Not a method, since every method of `Ledger` is public."""
    return Credentials(ledger._context)
