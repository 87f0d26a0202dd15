package gateway

import (
	"slices"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/admission"
	"github.com/merkledex/merkledex/inference/router"
)

// A Policy is what an operator can change while a gateway runs. It applies to the calls
// that arrive afterwards. The zero value allows everything.
type Policy struct {
	// OffFeatures and OffBackends, which has names of routes, are off for everybody.
	OffFeatures []inference.Feature `json:"off_features"`
	OffBackends []string            `json:"off_backends"`
	// Tenants has the terms of some tenants. Each of the others has all of Default.
	Tenants map[string]Terms `json:"tenants"`
	Default Terms            `json:"default"`
}

// Terms are what one tenant may do.
type Terms struct {
	admission.Limits
	Off         bool                `json:"off"`
	OffFeatures []inference.Feature `json:"off_features"`
	// Providers and Regions, unless nil, are the only ones that the tenant's text goes to.
	Providers []string `json:"providers"`
	Regions   []string `json:"regions"`
}

func (p *Policy) terms(tenant string, feature inference.Feature) (Terms, error) {
	t, ok := p.Tenants[tenant]
	if !ok {
		t = p.Default
	}
	switch {
	case t.Off:
		return t, inference.Errorf(inference.ErrDisabled, "the gateway is off for tenant %s", tenant)
	case slices.Contains(p.OffFeatures, feature), slices.Contains(t.OffFeatures, feature):
		return t, inference.Errorf(inference.ErrDisabled, "the feature %s is off", feature)
	}
	return t, nil
}

func (p *Policy) allows(t Terms, r *router.Route) bool {
	return !slices.Contains(p.OffBackends, r.Name) &&
		(t.Providers == nil || slices.Contains(t.Providers, r.Provider)) && (t.Regions == nil || slices.Contains(t.Regions, r.Region))
}
