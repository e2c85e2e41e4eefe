"""scikit-learn's metadata routing, which is imported only when it is used."""

from __future__ import annotations

from typing import Any, Self

from discrim.errors import InvalidParameterError

Request = bool | str | None


class Routing:
    # Replaced and never changed, since clones share it. Groups that are passed for a splitter
    # would change the default's fit, so they come only when asked for.
    _requests: dict[str, dict[str, Request]] = {  # noqa: RUF012
        "fit": {"sample_weight": True, "groups": False},
        "partial_fit": {"sample_weight": True, "groups": False, "classes": True},
        "score": {"sample_weight": True},
    }

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's metadata routing what to pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method, requests in self._requests.items():
            for name, alias in requests.items():
                getattr(request, method).add_request(param=name, alias=alias)
        return request

    def _request(self, method: str, requests: dict[str, Request]) -> Self:
        from sklearn import get_config

        known = self._requests[method]
        for name, alias in requests.items():
            if name not in known:
                raise InvalidParameterError(name, f"{method} can request only {list(known)}")
            if not (
                isinstance(alias, bool | None) or (type(alias) is str and alias.isidentifier())
            ):
                raise InvalidParameterError(name, f"{alias!r} is not True, False, None or a name")
            if not get_config()["enable_metadata_routing"]:
                raise InvalidParameterError(
                    name, "a request needs sklearn.set_config(enable_metadata_routing=True)"
                )
        self._requests = self._requests | {method: known | requests}
        return self

    def set_fit_request(self, **requests: Request) -> Self:
        """Choose what scikit-learn's metadata routing passes to `fit`.

        Parameters
        ----------
        **requests : True, False, None or an alias
            For `sample_weight`, which is True at first, and `groups`, which is False.

        Returns
        -------
        self
        """
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        """Choose what scikit-learn's metadata routing passes to `partial_fit`.

        Parameters
        ----------
        **requests : True, False, None or an alias
            For `sample_weight` and `classes`, which are True at first, and `groups`.

        Returns
        -------
        self
        """
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Choose what scikit-learn's metadata routing passes to `score`.

        Parameters
        ----------
        **requests : True, False, None or an alias
            For `sample_weight`, which is True at first.

        Returns
        -------
        self
        """
        return self._request("score", requests)
