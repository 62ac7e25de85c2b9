def ask_small_model(criterion, targets, drafts, gateway):
    return [d.endorsed() if d.doubts and not d.unread else d for d in drafts if d.rule.criterion == criterion.id]
