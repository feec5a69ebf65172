"""The `Ledger` methods about what a server needs: tokens and webhooks."""

from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.delivering import Delivered, deliver_due
from advice_ledger.ledger.tokens import Credentials, NewToken, create_token
from advice_ledger.ledger.webhook_messages import check_url, new_secret
from advice_ledger.store import tokens, webhooks
from advice_ledger.store.tokens import Scope, Token
from advice_ledger.store.webhooks import Receiver, Webhook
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

    def add_webhook(self, name: str, url: str) -> Receiver:
        """From now on, queue every verdict change for `url`, whoever makes it. Keep the `secret` that signs them."""
        receiver = Receiver(name=check_id(name, "name"), url=check_url(url), secret=new_secret())
        context = self._context
        context.database.write(
            lambda each: webhooks.add_webhook(each, receiver, context.stamp()), create=True
        )
        return receiver

    def webhooks(self) -> list[Webhook]:
        """Return every webhook by name, with what waits for it."""
        return self._context.database.read(webhooks.load_webhooks)

    def remove_webhook(self, name: str) -> int:
        """Remove a webhook, and return how many unsent messages went with it."""
        name = check_id(name, "name")
        return self._context.database.write(lambda each: webhooks.remove_webhook(each, name))

    def deliver_webhooks(self) -> Delivered:
        """Send the messages that are due, as `serve` does. Any number of processes may do so at once."""
        return deliver_due(self._context)


def credentials_of(ledger: ServiceMethods) -> Credentials:
    """Not a method, since every method of `Ledger` is public."""
    return Credentials(ledger._context)
